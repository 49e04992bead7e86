in vec2 spot;
uniform vec2 slope;  // of the line of sight: in the middle of the picture, and how much more at its top
out vec4 colour;

void main() {
    colour = vec4(mix(HAZE, vec3(0.50, 0.68, 0.91), clamp(2.2 * (slope.x + slope.y * spot.y), 0.0, 1.0)), 1.0);
}
