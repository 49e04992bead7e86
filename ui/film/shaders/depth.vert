in vec3 position;

void main() {
    gl_Position = camera * vec4(position, 1.0);
}
