in vec3 position, normal, paint;
uniform float ground_m, fades;
out vec3 in_shade, in_sun, fine, whole;

void main() {
    // The foot of a wall sees less of the sky.
    float openness = mix(mix(0.9, 1.15, clamp((position.z - ground_m) / 12.0, 0.0, 1.0)), 1.0, abs(normal.z));
    vec3 sky = skylight(normal) * openness;
    // From afar, red roofs would pass for a jam.
    float pallor = 0.1 + 0.5 * smoothstep(80.0, 600.0, distance(position, eye));
    vec3 tint = mix(paint, vec3(0.88, 0.86, 0.82), pallor * fades);
    float haze = haziness(position);
    in_shade = mix(lit(tint, sky), HAZE, haze);
    in_sun = mix(lit(tint, sky + SUNLIGHT * max(dot(normal, sun), 0.0)), HAZE, haze);
    fine = on_map(fine_map, position, normal);
    whole = on_map(whole_map, position, normal);
    gl_Position = camera * vec4(position, 1.0);
}
