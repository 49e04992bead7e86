// Shrinks the oversampled picture, and puts the top row first.
in vec2 spot;
uniform sampler2D large;
out vec4 colour;

void main() {
    colour = vec4(textureLod(large, 0.5 + vec2(0.5, -0.5) * spot, 0.0).rgb, 1.0);
}
