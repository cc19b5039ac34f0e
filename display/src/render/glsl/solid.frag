in vec3 at;
in vec3 facing;
// The colour, and how much it is highlighted.
flat in vec4 coat;

const vec3 HIGHLIGHT = vec3(1.0, 0.72, 0.2);

void main() {
    vec3 normal = normalize(facing);
    vec3 to_eye = -normalize(at);
    float sun = max(dot(normal, to_sun), 0.0) * sunshine(at, normal);
    // The ground hides part of the sky from what is close to it.
    float openness = mix(0.65, 1.0, clamp((at.y + eye_height) * 2.0 + max(normal.y, 0.0), 0.0, 1.0));
    vec3 ambient = mix(GROUNDLIGHT, SKYLIGHT, normal.y * 0.5 + 0.5) * openness;
    vec3 color = coat.rgb * (ambient + SUNLIGHT * (0.8 * sun) + lamplight(at, normal));

    float gloss = max(dot(normal, normalize(to_sun + to_eye)), 0.0);
    gloss /= 24.0 - 23.0 * gloss;
    float rim = 1.0 - max(dot(normal, to_eye), 0.0);
    color += SUNLIGHT * (0.1 * gloss * sun) + SKYLIGHT * (0.09 * rim * rim * rim);
    color = mix(color, HIGHLIGHT, coat.a * (0.14 + 0.4 * rim * rim));
    pixel = encode(through_haze(color, at));
}
