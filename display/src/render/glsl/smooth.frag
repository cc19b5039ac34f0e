// Softens stepped edges by blurring along them, after Lottes's FXAA.

uniform sampler2D rough;

float brightness(vec3 color) {
    return dot(color, vec3(0.35, 0.5, 0.15));
}

float corner(int x, int y) {
    ivec2 at = clamp(ivec2(gl_FragCoord.xy) + ivec2(x, y), ivec2(0), textureSize(rough, 0) - 1);
    return brightness(texelFetch(rough, at, 0).rgb);
}

// The mean of two points, this many pixels to either side.
vec3 pair(vec2 offset) {
    vec2 texel = 1.0 / vec2(textureSize(rough, 0));
    vec3 ahead = textureLod(rough, (gl_FragCoord.xy + offset) * texel, 0.0).rgb;
    return (ahead + textureLod(rough, (gl_FragCoord.xy - offset) * texel, 0.0).rgb) / 2.0;
}

void main() {
    vec3 here = texelFetch(rough, ivec2(gl_FragCoord.xy), 0).rgb;
    pixel = vec4(here, 1.0);
    vec4 around = vec4(corner(-1, -1), corner(1, -1), corner(-1, 1), corner(1, 1));
    vec4 contrast = abs(around - brightness(here));
    if (max(max(contrast.x, contrast.y), max(contrast.z, contrast.w)) > 0.07) {
        vec2 along = vec2(dot(around, vec4(-1.0, -1.0, 1.0, 1.0)), dot(around, vec4(1.0, -1.0, 1.0, -1.0)));
        along = clamp(along / (min(abs(along.x), abs(along.y)) + 0.02), -5.0, 5.0);
        pixel.rgb = mix(here, pair(along * 0.42), 0.7);
    }
}
