// What every shader shares: the camera, the sun and the haze.
#version 330

uniform mat4 camera;
uniform vec3 eye;
uniform vec3 sun;  // towards it
uniform float haze_m;
// Two shadow maps lie side by side in one texture: a fine one where the camera looks, and one of the whole town.
uniform mat4 fine_map, whole_map;
uniform sampler2DShadow shadows;

const vec3 HAZE = vec3(0.86, 0.90, 0.94);
const vec3 SUNLIGHT = vec3(0.74, 0.65, 0.5);

vec3 skylight(vec3 normal) {
    return mix(vec3(0.62, 0.57, 0.52), vec3(0.43, 0.48, 0.58), 0.5 + 0.5 * normal.z) + 0.05 * dot(normal, sun);
}

vec3 lit(vec3 colour, vec3 light) {
    return colour * pow(light, vec3(1.0 / 2.2));
}

float haziness(vec3 place) {
    float far = distance(place, eye) / haze_m;
    return far * far / (1.0 + far * far);
}

// Lifted off the surface by a few texels, so that it does not shade itself.
vec3 on_map(mat4 map, vec3 place, vec3 normal) {
    float texel_m = 2.0 / (length(vec3(map[0].x, map[1].x, map[2].x)) * float(textureSize(shadows, 0).y));
    return (map * vec4(place + 1.5 * texel_m * normal, 1.0)).xyz;
}
