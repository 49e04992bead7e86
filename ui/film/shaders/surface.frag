in vec3 in_shade, in_sun, fine, whole;
uniform float opacity;
out vec4 colour;

void main() {
    bool is_fine = max(abs(fine.x), abs(fine.y)) < 0.99;
    vec3 spot = is_fine ? fine : clamp(whole, -0.999, 0.999);
    spot = spot * vec3(0.25, 0.5, 0.5) + vec3(is_fine ? 0.25 : 0.75, 0.5, 0.5);
    colour = vec4(mix(in_shade, in_sun, textureLod(shadows, spot, 0.0)), opacity);
}
