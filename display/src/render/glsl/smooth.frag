// Softens stepped edges by blurring along them, after Lottes's FXAA.

uniform sampler2D rough;

float brightness(vec3 color) {
    return dot(color, vec3(0.35, 0.5, 0.15));
}

float corner(ivec2 offset) {
    return brightness(texelFetch(rough, clamp(ivec2(gl_FragCoord.xy) + offset, ivec2(0), textureSize(rough, 0) - 1), 0).rgb);
}

void main() {
    vec3 here = texelFetch(rough, ivec2(gl_FragCoord.xy), 0).rgb;
    pixel = vec4(here, 1.0);
    vec4 around = vec4(corner(ivec2(-1, -1)), corner(ivec2(1, -1)), corner(ivec2(-1, 1)), corner(ivec2(1, 1)));
    vec4 contrast = abs(around - brightness(here));
    if (max(max(contrast.x, contrast.y), max(contrast.z, contrast.w)) > 0.07) {
        vec2 texel = 1.0 / vec2(textureSize(rough, 0));
        vec2 at = gl_FragCoord.xy * texel;
        vec2 along = vec2(dot(around, vec4(-1.0, -1.0, 1.0, 1.0)), dot(around, vec4(1.0, -1.0, 1.0, -1.0)));
        along = clamp(along / (min(abs(along.x), abs(along.y)) + 0.02), -5.0, 5.0) * texel;
        vec3 near = textureLod(rough, at - along * 0.2, 0.0).rgb + textureLod(rough, at + along * 0.2, 0.0).rgb;
        vec3 far = textureLod(rough, at - along * 0.5, 0.0).rgb + textureLod(rough, at + along * 0.5, 0.0).rgb;
        pixel.rgb = (near + far) / 4.0;
    }
}
