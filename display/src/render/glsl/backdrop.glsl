// The ground, or with SKY the sky: one triangle over the whole picture. Depth is linear in the picture
// for a plane, and passes 1 at the horizon, so the clipper cuts away the other half.
// The sky is drawn in two bands, so that only the lower pays for HILLS.

VARYING vec3 ray;
// That, and the way up, in the light's space.
VARYING vec3 lit_ray;
flat VARYING vec3 lit_up;

#ifdef VERTEX
uniform mat3 to_ray;
// Depth is 1 + dot(horizon, (ray.y, 1)).
uniform vec2 horizon;
// The least and the greatest ray.y.
uniform vec2 band;

void main() {
    relay();
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    ray = to_ray * vec3(corner, -1.0);
    lit_ray = in_light_space(ray);
    lit_up = in_light_space(UP);
    gl_Position = vec4(corner, 1.0 + dot(horizon, vec2(ray.y, 1.0)), 1.0);
    gl_ClipDistance[0] = ray.y - band.x;
    gl_ClipDistance[1] = band.y - ray.y;
}

#elif defined(SKY)
// How much of a cloud there is, and how deep in its own shade.
vec2 cloud(vec3 way, float up) {
    vec2 at = way.xz / (up + 0.16) * 1.9 + vec2(41.3, 17.8);
    float bulk = noise(at);
    float puffs = 0.45 * noise(mat2(2.1, 1.7, -1.7, 2.1) * at);
#if DETAIL > 0
    puffs += 0.22 * noise(mat2(2.6, -6.1, 6.1, 2.6) * at);
#endif
#if DETAIL > 1
    puffs += 0.1 * noise(mat2(14.0, 6.0, -6.0, 14.0) * at) + 0.04 * noise(mat2(17.0, -29.0, 29.0, 17.0) * at);
#endif
    float depth = bulk + puffs + 1.25 * CLOUDS - 0.62;
    float cover = smoothstep(0.0, 0.24, depth) * smoothstep(0.01, 0.16, up);
    return vec2(cover, smoothstep(0.05, 0.6, depth - 0.8 * puffs));
}

float star(vec3 way) {
    vec2 at = way.xz / (1.0 + abs(way.y)) * 130.0;
    vec2 cell = floor(at);
    float luck = hash(ivec2(cell));
    vec2 off = at - cell - 0.25 - 0.5 * fract(luck * vec2(317.0, 731.0));
    float size = max(luck * 14.0 - 13.0, 0.0);
    return size * size * max(1.0 - dot(off, off) * 22.0, 0.0);
}

// A range of far hills, whose feet are lost in haze.
vec3 behind_hills(vec3 color, vec3 way, vec3 mist, float height, float strength) {
    vec3 hill = mix(mist, (GROUND * 0.6 + ZENITH * 0.5) * (SKYLIGHT + 0.3 * SUNLIGHT), strength);
    float inside = clamp((height - way.y) / PIXEL_SIZE, 0.0, 1.0);
    return mix(color, mix(mist, hill, clamp(way.y * 80.0, 0.0, 1.0)), inside);
}

void main() {
    vec3 way = normalize(ray);
    float up = max(way.y, 0.0);
    float low = (1.0 - up) * (1.0 - up);
    low *= low;
    vec3 mist = haze(way);
    vec3 color = mix(ZENITH, mist, low * (0.55 + 0.45 * low));

    float off_disc = max(1.0 - dot(way, TO_DISC), 0.0);
    float halo = 0.004 / (off_disc + 0.006);
    vec3 disc = mix(SUNLIGHT * 2.0 + BLUSH * 2.0, vec3(0.9, 0.92, 0.85), NIGHT);
    color += disc * (halo * (0.35 - 0.27 * NIGHT) + clamp((0.0004 - off_disc) * 20000.0, 0.0, 1.0));
#ifdef STARS
    color += NIGHT * (1.0 - low) * star(way);
#endif

    vec2 clouds = cloud(way, up);
    vec3 shade = 0.55 * SKYLIGHT + 0.45 * HAZE;
    vec3 bright = shade + SUNLIGHT * (0.42 + halo) + 0.5 * (mist - HAZE);
    color = mix(color, mix(bright, shade, 0.8 * clouds.y), 0.96 * clouds.x);

#ifdef HILLS
    float ridge = noise(way.xz * 5.0 + 7.3);
    float knolls = noise(way.xz * 13.0 + 3.1);
    float afar = clearness(150.0 * 150.0);
    color = behind_hills(color, way, mist, 0.034 + 0.05 * ridge + 0.016 * knolls, 0.36 * afar);
    color = behind_hills(color, way, mist, 0.017 - 0.022 * ridge + 0.013 * knolls, 0.75 * afar);
#endif

    // Fog is a layer on the ground, so the way out of it is shortest straight up.
    float way_out = 10.0 + 9.0 / (up + 0.06);
    color = mix(mist, color, clearness(way_out * way_out) * clamp(way.y * 400.0, 0.0, 1.0));
    // Less than a level of noise hides the bands of a slow gradient.
    pixel = vec4(encode(color) + (fract(dot(gl_FragCoord.xy, vec2(0.7549, 0.5698))) - 0.5) / 255.0, 1.0);
}

#else
// A detail fades as a pixel comes to cover it, or it would shimmer.
float detail(float frequency, float footprint) {
    return clamp(1.3 - frequency * footprint, 0.0, 1.0);
}

void main() {
    float slope = max(-ray.y, 1e-6);
    float rays = EYE_HEIGHT / slope;
    vec3 at = ray * rays;
    float footprint = PIXEL_SIZE * EYE_HEIGHT / (slope * min(slope, 1.0));
    vec2 spot = at.xz + EYE_ON_GROUND;

    // Every frequency is a whole number of eighths, to repeat with the period.
    float patches = noise(mat2(0.125, 0.125, -0.125, 0.125) * spot) * detail(0.1, footprint);
    float tussocks = noise(mat2(1.25, -0.625, 0.625, 1.25) * spot) * detail(1.0, footprint);
    float blades = 0.0;
#if DETAIL > 0
    blades += noise(mat2(13.0, 5.0, -5.0, 13.0) * spot) * detail(9.0, footprint);
#endif
#if DETAIL > 1
    blades += noise(mat2(21.0, -37.0, 37.0, 21.0) * spot) * detail(30.0, footprint);
    tussocks += 0.6 * noise(mat2(3.5, 2.25, -2.25, 3.5) * spot) * detail(3.0, footprint);
#endif
    // Grass yellows where it is dry. Sand or snow is only a little uneven.
    vec3 dryness = mix(vec3(0.16), vec3(1.0, 0.48, 0.3), GRASS) * (0.8 * patches + 0.4 * tussocks);
    vec3 color = GROUND * (1.0 + dryness) * (1.0 + (0.08 + 0.24 * GRASS) * blades);

#if DETAIL > 0
    vec2 bed = floor(spot * 3.0);
    float luck = hash(ivec2(bed));
    vec2 off_flower = spot * 3.0 - bed - 0.15 - 0.7 * fract(luck * vec2(317.0, 731.0));
    float flower = clamp((0.085 - length(off_flower)) / (footprint * 2.0 + 0.01), 0.0, 1.0);
    flower *= step(luck, 0.1 + 0.45 * tussocks - 0.1 * patches) * GRASS;
    color = mix(color, fract(luck * 97.0) < 0.6 ? vec3(0.85) : vec3(0.9, 0.68, 0.04), flower);
#endif

    float distance = length(at);
    float sun = sunshine(lit_ray * rays, lit_up * 0.3, distance);
    vec3 light = SKYLIGHT + SUNLIGHT * (TO_LIGHT.y * sun) + lamplight(at, UP);
    // Even on the clearest day the plain pales towards the horizon, or it would end in a hard line.
    float clear = clearness(distance * distance) * slope * slope / (slope * slope + 4e-5);
    pixel = vec4(encode(mix(haze(at / distance), color * light, clear)), 1.0);
}
#endif
