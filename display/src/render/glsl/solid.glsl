// Solids, by what is defined:
//   SHADOW    only their depth, as the light sees it
//   POINTS    lit at the mesh's points, and not at each pixel
//   FACETS    small boxes, with each face lit once instead of each pixel
//   UNLIT     in their own colour, whatever the light and the air
//   TEXTURED, SKINNED, and CUT for what has holes

struct Shading {
    vec3 shaded;
    // What the sun adds, where it reaches.
    vec3 sunny;
};

// `finish` is the gloss, the glow, and how it is marked: 1 under the pointer, -1 selected.
Shading shade(vec3 at, vec3 normal, vec3 color, vec3 emission, vec3 finish) {
    float squared = dot(at, at);
    vec3 way = at * inversesqrt(squared + 1e-9);
    float gloss = finish.x;
    float lit = max(1.0 - finish.y, 0.0);
    float facing = dot(normal, TO_LIGHT);
    float sun = max(facing, 0.0);

    // The ground sends back light, paled so that it does not dye everything, and hides part of the
    // sky from what is close to it.
    vec3 bounce = (0.45 * GROUND + 0.2) * (SKYLIGHT + SUNLIGHT * TO_LIGHT.y);
    float openness = mix(0.65, 1.0, clamp((at.y + EYE_HEIGHT) * 2.0 + max(normal.y, 0.0), 0.0, 1.0));
    vec3 ambient = mix(bounce, SKYLIGHT, normal.y * 0.5 + 0.5) * (openness * (1.0 + 0.15 * facing));
    vec3 shaded = color * ((ambient + lamplight(at, normal)) * lit + finish.y) + emission;

    float edge_on = clamp(1.0 + dot(normal, way), 0.0, 1.0);
    float rim = edge_on * edge_on;
    float skyward = way.y + 2.0 * (1.0 - edge_on) * normal.y;
    vec3 mirrored = mix(0.5 * bounce, mix(HAZE, ZENITH, max(skyward, 0.0)), clamp(skyward * 6.0 + 0.5, 0.0, 1.0));
    shaded = mix(shaded, mirrored, lit * (0.12 * gloss * gloss + (0.05 + 0.5 * gloss) * rim * rim));

    float sharpness = 6.0 + 300.0 * gloss * gloss * gloss;
    float glint = 1.0 / (1.0 + sharpness * (1.0 - dot(normal, normalize(TO_LIGHT - way))));
    vec3 sunny = SUNLIGHT * (sun * lit) * (0.8 * color + glint * glint * (0.04 + 1.6 * gloss * gloss));

    float marked = abs(finish.z) * (0.14 + 0.5 * rim);
    shaded = mix(shaded, finish.z > 0.0 ? vec3(1.0, 0.72, 0.2) : vec3(0.2, 0.7, 1.0), marked);
    float clear = clearness(squared);
    return Shading(mix(haze(way), shaded, clear), sunny * (clear * (1.0 - marked)));
}

#ifdef FACETS
flat VARYING vec3 in_shade;
flat VARYING vec3 in_sun;
VARYING vec3 in_map;
#elif defined(POINTS)
VARYING vec3 in_shade;
VARYING vec3 in_sun;
VARYING vec3 in_map;
#ifdef TEXTURED
// What it would show if it were black.
VARYING vec3 veil;
VARYING vec2 spot;
#endif
#else
VARYING vec3 at;
VARYING vec3 facing;
VARYING vec4 coat;
VARYING vec2 spot;
flat VARYING vec3 own_light;
flat VARYING vec4 own_finish;
#endif

#ifdef VERTEX
uniform mat4 to_clip;

in vec3 position;
in vec3 normal;
in vec2 uv;
in vec4 tint;

in vec3 x_axis;
in vec3 y_axis;
in vec3 z_axis;
in vec3 origin;
in vec4 paint;
in vec3 emission;
// As for `shade`, and then the opacity below which it is cut away; or for POINTS and FACETS, how far it
// reaches from its origin.
in vec4 finish;
in vec2 tiling;

#ifdef SKINNED
in uvec4 joints;
in vec4 weights;
// Its first matrix in `skins`, and its last.
in uvec2 skin;
uniform sampler2D skins;

mat4 joint(uint index) {
    int texel = 4 * int(min(skin.x + index, skin.y));
    ivec2 first = ivec2(texel % SKIN_TEXELS, texel / SKIN_TEXELS);
    return mat4(texelFetch(skins, first, 0), texelFetch(skins, first + ivec2(1, 0), 0),
        texelFetch(skins, first + ivec2(2, 0), 0), texelFetch(skins, first + ivec2(3, 0), 0));
}
#endif

#if (defined(FACETS) || defined(POINTS)) && SHADOW_TAPS > 0
void look_up_shadow(vec3 point, vec3 lift) {
    bool is_near = is_in_near_map(in_light_space(origin), finish.w);
    vec4 place = shadow_place(in_light_space(point), in_light_space(lift), length(point), is_near);
    in_map = place.xyz;
    in_shade = mix(in_shade, in_sun, place.w);
}
#endif

void main() {
    mat3 axes = mat3(x_axis, y_axis, z_axis);
    vec3 from = origin;
#ifdef SKINNED
    mat4 pose = weights.x * joint(joints.x) + weights.y * joint(joints.y)
        + weights.z * joint(joints.z) + weights.w * joint(joints.w);
    from += axes * pose[3].xyz;
    axes *= mat3(pose);
#endif
    vec3 point = from + axes * position;
    gl_Position = to_clip * vec4(point, 1.0);
    // The cofactors keep a normal upright under any stretch, and on the anticlockwise side in a mirror.
    vec3 outward = mat3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1])) * normal;
    outward *= inversesqrt(max(dot(outward, outward), 1e-36));

#ifdef FACETS
    Shading shading = shade(from + axes * normal * 0.5, outward, paint.rgb, emission, finish.xyz);
    in_shade = encode(shading.shaded);
    in_sun = encode(shading.shaded + shading.sunny);
    in_map = vec3(0.0);
#if SHADOW_TAPS > 0
    // Three faces share a corner, so it is lifted off them all.
    vec3 lift = mat3(normalize(x_axis), normalize(y_axis), normalize(z_axis)) * position * 2.0;
    look_up_shadow(point, lift);
#endif
#elif defined(POINTS)
    // Out of a mirrored mesh too, and towards the eye from the back of an open one.
    outward *= sign(determinant(axes));
    outward *= dot(outward, point) > 0.5 * length(point) ? -1.0 : 1.0;
    Shading shading = shade(point, outward, paint.rgb * tint.rgb, emission, finish.xyz);
#ifdef TEXTURED
    spot = uv * tiling;
    veil = shade(point, outward, vec3(0.0), emission, finish.xyz).shaded;
    in_shade = shading.shaded - veil;
    in_sun = in_shade + shading.sunny;
#else
    in_shade = encode(shading.shaded);
    in_sun = encode(shading.shaded + shading.sunny);
#endif
    in_map = vec3(0.0);
#if SHADOW_TAPS > 0
    look_up_shadow(point, outward);
#endif
#else
    relay();
    at = point;
    facing = outward;
    coat = paint * tint;
    spot = uv * tiling;
    own_light = emission;
    own_finish = finish;
#endif
}

#elif defined(FACETS) || defined(POINTS)
uniform sampler2D image;

void main() {
#if SHADOW_TAPS > 0
    vec3 color = mix(in_shade, in_sun, unshadowed(in_map));
#else
    vec3 color = in_sun;
#endif
#ifdef TEXTURED
    color = encode(veil + color * texture(image, spot).rgb);
#endif
    pixel = vec4(color, 1.0);
}

#else
uniform sampler2D image;

void main() {
    vec4 color = coat;
#ifdef TEXTURED
    color *= texture(image, spot);
#endif
#ifdef CUT
    if (color.a < own_finish.w) discard;
#endif
#if defined(UNLIT)
    pixel = vec4(encode(color.rgb), color.a);
#elif !defined(SHADOW)
    vec3 normal = facing * (inversesqrt(dot(facing, facing) + 1e-12) * (gl_FrontFacing ? 1.0 : -1.0));
    Shading shading = shade(at, normal, color.rgb, own_light, own_finish.xyz);
    pixel = vec4(encode(shading.shaded + shading.sunny * sunshine(in_light_space(at), in_light_space(normal), length(at))), color.a);
#endif
}
#endif
