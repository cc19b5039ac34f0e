// Light and air, shared by every fragment shader. Positions count from the eye. Colours are linear
// until `encode`, which is done here and not by the target, so that every target gets the same bytes.

uniform vec3 to_sun;
uniform float eye_height;

uniform sampler2DShadow shadow_map;
uniform mat3 sun_space;
// For the near and the far map: its centre in the sun's space, and one over its radius.
uniform vec4 near_shadow;
uniform vec4 far_shadow;

// Position, and one over the range.
uniform vec4 light_place[MAX_LIGHTS];
uniform vec3 light_color[MAX_LIGHTS];

const vec3 SUNLIGHT = vec3(1.0, 0.88, 0.68) * 1.05;
const vec3 SKYLIGHT = vec3(0.34, 0.43, 0.58);
const vec3 GROUNDLIGHT = vec3(0.25, 0.27, 0.17);
const vec3 HAZE = vec3(0.70, 0.81, 0.90);

// The distance at which haze is half of what is seen.
const float VISIBILITY = 170.0;

out vec4 pixel;

vec4 encode(vec3 color) {
    // sRGB to within a level, without pow.
    color = clamp(color, 0.0, 1.0);
    vec3 root = sqrt(color);
    vec3 fourth = sqrt(root);
    vec3 curve = 0.662002687 * root + 0.684122060 * fourth
        - 0.323583601 * sqrt(fourth) - 0.0225411470 * color;
    return vec4(max(curve, 0.0), 1.0);
}

vec3 through_haze(vec3 color, vec3 at) {
    return mix(HAZE, color, 1.0 / (1.0 + dot(at, at) / (VISIBILITY * VISIBILITY)));
}

// How much of the sun reaches a surface. `normal` lifts the sample clear of the surface's own texels.
float sunshine(vec3 at, vec3 normal) {
    vec3 point = sun_space * at;
    vec2 off_near = abs(point.xy - near_shadow.xy) * near_shadow.w;
    bool is_near = max(off_near.x, off_near.y) < 0.98;
    vec4 map = is_near ? near_shadow : far_shadow;
    // With distance a mesh gets coarser, and sinks inside the finer one that casts its shadow.
    point += sun_space * normal * (3.5 / (SHADOW_TEXELS * map.w) + (FINE == 1 ? 0.0015 : 0.002) * length(at)) - map.xyz;
    vec2 within = point.xy * map.w;
    vec2 in_atlas = within * vec2(0.25, 0.5) + vec2(is_near ? 0.25 : 0.75, 0.5);
    vec3 where = vec3(in_atlas, 0.5 - point.z / (2.0 * SHADOW_DEPTH));
#if FINE
    const vec2 texel = vec2(0.5, 1.0) / SHADOW_TEXELS;
    float lit = 0.25 * (texture(shadow_map, where + vec3(vec2(0.7, 0.3) * texel, 0.0))
        + texture(shadow_map, where + vec3(vec2(-0.3, 0.7) * texel, 0.0))
        + texture(shadow_map, where + vec3(vec2(-0.7, -0.3) * texel, 0.0))
        + texture(shadow_map, where + vec3(vec2(0.3, -0.7) * texel, 0.0)));
#else
    float lit = texture(shadow_map, where);
#endif
    float outside = max(max(abs(within.x), abs(within.y)), abs(point.z) / SHADOW_DEPTH);
    return is_near ? lit : max(lit, clamp(outside * 8.0 - 6.9, 0.0, 1.0));
}

vec3 lamplight(vec3 at, vec3 normal) {
    vec3 sum = vec3(0.0);
#ifdef LAMPS
    // A constant count unrolls. Indexing uniforms at run time costs llvmpipe more than all other shading.
    for (int i = 0; i < MAX_LIGHTS; i++) {
        vec3 way = light_place[i].xyz - at;
        float span = length(way) + 1e-4;
        float left = max(1.0 - span * light_place[i].w, 0.0);
        sum += light_color[i] * (3.0 * left * left * max(dot(normal, way) / span * 0.8 + 0.2, 0.0));
    }
#endif
    return sum;
}

// From 0 to 1. It repeats every 4096 cells, so that the ground's pattern can wrap unseen.
float hash(ivec2 cell) {
    uvec2 wrapped = uvec2(cell & 4095);
    uint bits = wrapped.x * 0x9E3779B1u ^ wrapped.y * 0x85EBCA77u;
    bits = (bits ^ bits >> 15u) * 0x2C1B3C6Du;
    return float(int(bits >> 16u)) / 65535.0;
}

// Smooth, from -0.5 to 0.5.
float noise(vec2 at) {
    vec2 corner = floor(at);
    vec2 part = at - corner;
    part *= part * (3.0 - 2.0 * part);
    ivec2 cell = ivec2(corner);
    float low = mix(hash(cell), hash(cell + ivec2(1, 0)), part.x);
    float high = mix(hash(cell + ivec2(0, 1)), hash(cell + ivec2(1, 1)), part.x);
    return mix(low, high, part.y) - 0.5;
}
