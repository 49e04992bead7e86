in vec3 position, normal;
in vec2 kind;  // material and limb, as in figure.py
in vec3 feet, shirt;
in vec4 gait;  // heading, strides, swing, size
in float looks;  // 0 to 1
uniform vec3 paving;
uniform bool is_shadow;
out vec3 in_shade, in_sun, fine, whole;

const float HIP_M = 0.92, KNEE_M = 0.5, SHOULDER_M = 1.41, ELBOW_M = 1.14;

// Forwards, about a joint at this height.
void bend(inout vec3 point, inout vec3 facing, float joint_m, float angle) {
    mat2 turn = mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
    point.yz = turn * (point.yz - vec2(0.0, joint_m)) + vec2(0.0, joint_m);
    facing.yz = turn * facing.yz;
}

void main() {
    vec3 point = position, facing = normalize(normal);
    float phase = 6.2832 * gait.y + (position.x > 0.0 ? 0.0 : 3.1416), swing = gait.z;
    if (kind.y == 1.0) {
        if (position.z < KNEE_M) bend(point, facing, KNEE_M, -swing * (0.1 + 0.9 * max(cos(phase + 0.5), 0.0)));
        bend(point, facing, HIP_M, swing * (0.08 + 0.42 * sin(phase)));
    } else if (kind.y == 2.0) {
        if (position.z < ELBOW_M) bend(point, facing, ELBOW_M, 0.15 + swing * (0.3 - 0.2 * sin(phase)));
        bend(point, facing, SHOULDER_M, -0.4 * swing * sin(phase));
    }
    point.z -= 0.05 * swing * sin(phase) * sin(phase);  // the hips sink as the legs part

    mat2 heading = mat2(cos(gait.x), -sin(gait.x), sin(gait.x), cos(gait.x));
    point = gait.w * vec3(heading * point.xy, point.z * (0.93 + 0.12 * fract(7.0 * looks)));
    facing.xy = heading * facing.xy;
    vec3 place = feet + point;

    if (is_shadow) {
        place = feet + vec3(point.xy - sun.xy / sun.z * point.z, 0.035);
        in_shade = in_sun = mix(lit(paving, skylight(vec3(0.0, 0.0, 1.0))), HAZE, haziness(place));
    } else {
        vec3 skin = mix(vec3(0.96, 0.80, 0.68), vec3(0.45, 0.30, 0.21), looks * looks);
        vec3 hair = mix(vec3(0.12, 0.10, 0.09), vec3(0.45, 0.33, 0.20), fract(13.0 * looks));
        vec3 paint = kind.x == 0.0 ? shirt : kind.x == 1.0 ? 0.62 * shirt : kind.x == 2.0 ? skin : hair;
        // Brighter than true, so that the speed can be read in the shade.
        vec3 sky = vec3(0.72 + 0.2 * facing.z + 0.25 * dot(facing, sun));
        in_shade = lit(paint, sky);
        in_sun = lit(paint, sky + 0.8 * SUNLIGHT * max(dot(facing, sun), 0.0));
    }
    fine = on_map(fine_map, place, sun);
    whole = on_map(whole_map, place, sun);
    gl_Position = camera * vec4(place, 1.0);
}
