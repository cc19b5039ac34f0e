// Light and air, for both stages of every program. Positions count from the eye. Colours are linear
// until `encode`, which is done here and not by the target, so that every target gets the same bytes.
//
// llvmpipe takes both sides of every branch, so what is optional is chosen by the preprocessor.

// air.rs fills it.
uniform vec4 air[AIR];

#if RELAY
// llvmpipe reads a uniform anew for every eight pixels, at ten times the cost of a flat input.
flat VARYING vec4 relayed[AIR];
#endif

#ifdef VERTEX
void relay() {
#if RELAY
    for (int i = 0; i < AIR; i++) relayed[i] = air[i];
#endif
}
#else
out vec4 pixel;
#if RELAY
#define air relayed
#endif
#endif

// The light that casts shadows is the sun's by day and the moon's by night.
#define TO_LIGHT air[0].xyz
#define EYE_HEIGHT air[0].w
#define SUNLIGHT air[1].rgb
#define MURK air[1].w
#define SKYLIGHT air[2].rgb
#define CLOUDS air[2].w
#define GROUND air[3].rgb
#define GRASS air[3].w
#define HAZE air[4].rgb
#define NIGHT air[4].w
#define BLUSH air[5].rgb
#define ZENITH air[6].rgb
#define EYE_ON_GROUND vec2(air[5].w, air[6].w)
#define TO_DISC air[7].xyz
#define PIXEL_SIZE air[7].w
// A shadow map's centre in the light's space, and one over its radius.
#define NEAR_MAP air[8]
#define FAR_MAP air[9]
// With one over its range.
#define LAMP_PLACE(i) air[10 + 2 * i]
#define LAMP_COLOR(i) air[11 + 2 * i].rgb

const vec3 UP = vec3(0.0, 1.0, 0.0);

vec3 encode(vec3 color) {
    // sRGB to within a level or so, with one root instead of pow.
    vec3 curve = 1.13005 * sqrt(max(color - 0.00228, 0.0)) - 0.13448 * min(color, 1.0) + 0.005719;
    return mix(min(curve, 1.0), 12.92 * color, lessThan(color, vec3(0.0031308)));
}

// How much of a thing shows through the air, by the square of its distance.
float clearness(float squared) {
    float clear = 1.0 / (1.0 + 5.0 * squared * MURK * MURK);
    return clear * clear;
}

// The air's own colour in a direction. It is warmer towards a low sun.
vec3 haze(vec3 way) {
    float sunward = 0.5 + 0.5 * dot(way, TO_DISC);
    sunward *= sunward;
    return HAZE + BLUSH * (sunward * sunward);
}

vec3 lamplight(vec3 at, vec3 normal) {
    vec3 sum = vec3(0.0);
#if LAMPS > 0
    for (int i = 0; i < LAMPS; i++) {
        vec3 way = LAMP_PLACE(i).xyz - at;
        float span = length(way) + 1e-4;
        float left = max(1.0 - span * LAMP_PLACE(i).w, 0.0);
        sum += LAMP_COLOR(i) * (3.0 * left * left * max(dot(normal, way) / span * 0.8 + 0.2, 0.0));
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

// Smooth, from -0.5 to 0.5. llvmpipe works it out four times as fast as it would look it up.
float noise(vec2 at) {
    vec2 corner = floor(at);
    vec2 part = at - corner;
    part *= part * (3.0 - 2.0 * part);
    ivec2 cell = ivec2(corner);
    float low = mix(hash(cell), hash(cell + ivec2(1, 0)), part.x);
    float high = mix(hash(cell + ivec2(0, 1)), hash(cell + ivec2(1, 1)), part.x);
    return mix(low, high, part.y) - 0.5;
}

// As shadows.rs turns it.
vec3 in_light_space(vec3 at) {
    vec3 across = normalize(vec3(TO_LIGHT.z, 0.0, -TO_LIGHT.x));
    return vec3(dot(at.xz, across.xz), dot(at, cross(TO_LIGHT, across)), dot(at, TO_LIGHT));
}

#if SHADOW_TAPS > 0
uniform sampler2DShadow shadow_map;

// From here on, `at` and `lift` are in the light's space.
bool is_in_near_map(vec3 at, float margin) {
    vec2 off = abs(at.xy - NEAR_MAP.xy) + margin;
    return max(off.x, off.y) * NEAR_MAP.w < 0.97;
}

// Where to look in the maps, and how far shadows have faded there at the last map's rim. `lift` takes
// the point clear of its surface's own texels.
vec4 shadow_place(vec3 at, vec3 lift, float distance, bool is_near) {
    vec4 map = is_near ? NEAR_MAP : FAR_MAP;
    // With distance a mesh gets coarser, and sinks inside the finer one that casts its shadow.
    lift *= (2.0 + 1.2 * SHADOW_BLUR) / (SHADOW_TEXELS * map.w) + 0.0015 * distance;
    vec3 point = (at + lift - map.xyz) * vec3(map.ww, 1.0 / SHADOW_DEPTH);
    vec3 off = abs(point);
    float faded = clamp(max(is_near ? 0.0 : max(off.x, off.y), off.z) * 8.0 - 6.8, 0.0, 1.0);
    return vec4(point * vec3(0.25, 0.5, -0.5) + vec3(is_near ? 0.25 : 0.75, 0.5, 0.5), faded);
}

float unshadowed(vec3 place) {
#if SHADOW_TAPS == 1
    return texture(shadow_map, place);
#else
    // A sunflower's spiral covers the disc evenly, whatever the count.
    float sum = 0.0;
    for (int i = 0; i < SHADOW_TAPS; i++) {
        float angle = 2.39996 * float(i);
        vec2 off = vec2(cos(angle), sin(angle)) * sqrt((float(i) + 0.5) / float(SHADOW_TAPS));
        sum += texture(shadow_map, place + vec3(off * vec2(0.5, 1.0) * (SHADOW_BLUR / SHADOW_TEXELS), 0.0));
    }
    return sum / float(SHADOW_TAPS);
#endif
}

// How much of the light reaches a point.
float sunshine(vec3 at, vec3 lift, float distance) {
    vec4 place = shadow_place(at, lift, distance, is_in_near_map(at, 0.0));
    return max(unshadowed(place.xyz), place.w);
}
#else
float sunshine(vec3 at, vec3 lift, float distance) {
    return 1.0;
}
#endif
