in vec3 ray;

// The eye's X and Z, modulo the pattern's period.
uniform vec2 eye_on_ground;
// The size of a pixel one metre ahead.
uniform float pixel_size;

const vec3 LUSH = vec3(0.085, 0.235, 0.03);
const vec3 DRY = vec3(0.26, 0.37, 0.055);

// A detail fades as a pixel comes to cover it, or it would shimmer.
float detail(float frequency, float footprint) {
    return clamp(1.3 - frequency * footprint, 0.0, 1.0);
}

void main() {
    float slope = max(-ray.y, 1e-6);
    vec3 at = ray * (eye_height / slope);
    float footprint = pixel_size * eye_height / (slope * min(slope, 1.0));
    vec2 spot = at.xz + eye_on_ground;

    // Every frequency is a whole number of eighths, to repeat with the period.
    float patches = noise(mat2(0.125, 0.125, -0.125, 0.125) * spot) * detail(0.2, footprint);
    float tussocks = noise(mat2(1.25, -0.625, 0.625, 1.25) * spot) * detail(1.4, footprint);
    float blades = noise(mat2(13.0, 5.0, -5.0, 13.0) * spot) * detail(9.0, footprint);
#if FINE
    blades += noise(mat2(21.0, -37.0, 37.0, 21.0) * spot) * detail(36.0, footprint);
#endif
    vec3 color = mix(LUSH, DRY, 0.45 + 0.75 * patches + 0.4 * tussocks) * (1.0 + 0.3 * blades);

    vec2 bed = floor(spot * 3.0);
    float luck = hash(ivec2(bed));
    vec2 off_flower = spot * 3.0 - bed - 0.15 - 0.7 * fract(luck * vec2(317.0, 731.0));
    float flower = clamp((0.085 - length(off_flower)) / (footprint * 2.0 + 0.01), 0.0, 1.0);
    flower *= step(luck, 0.1 + 0.45 * tussocks - 0.1 * patches);
    color = mix(color, fract(luck * 97.0) < 0.6 ? vec3(0.85) : vec3(0.9, 0.68, 0.04), flower);

    const vec3 UP = vec3(0.0, 1.0, 0.0);
    vec3 light = SKYLIGHT + SUNLIGHT * (to_sun.y * sunshine(at, vec3(0.0))) + lamplight(at, UP);
    pixel = encode(through_haze(color * light, at));
}
