in vec3 ray;

const vec3 ZENITH = vec3(0.06, 0.27, 0.72);

void main() {
    vec3 way = normalize(ray);
    float up = max(way.y, 0.0);
    float low = (1.0 - up) * (1.0 - up);
    vec3 color = mix(ZENITH, HAZE, low * low * (0.55 + 0.45 * low * low));

    vec2 at = way.xz / (up + 0.22) * 2.6 + vec2(41.3, 17.8);
    float bulk = noise(at);
    float puffs = 0.42 * noise(mat2(2.1, 1.7, -1.7, 2.1) * at) + 0.2 * noise(mat2(2.6, -6.1, 6.1, 2.6) * at);
#if FINE
    puffs += 0.08 * noise(mat2(15.0, 6.0, -6.0, 15.0) * at);
#endif
    float cloud = smoothstep(0.14, 0.38, bulk + puffs) * smoothstep(0.01, 0.14, up);
    float shade = smoothstep(0.25, 0.6, bulk - puffs * 0.5);
    vec3 white = mix(vec3(0.98, 0.97, 0.95), vec3(0.76, 0.82, 0.91), shade);
    color = mix(color, white, cloud * 0.92);

    float off_sun = 1.0 - dot(way, to_sun);
    color += SUNLIGHT * (0.004 / (off_sun + 0.005) * up + clamp((0.0005 - off_sun) * 9000.0, 0.0, 1.0));
    pixel = encode(color);
}
