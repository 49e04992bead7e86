// One triangle over the whole picture, behind everything.
in vec2 corner;
out vec2 spot;

void main() {
    spot = corner;
    gl_Position = vec4(corner, 1.0, 1.0);
}
