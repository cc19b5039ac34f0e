// Softens stepped edges by blurring along them, after Lottes's FXAA.

// The size of a pixel in `rough`.
flat VARYING vec2 texel;

#ifdef VERTEX
uniform vec2 size;

// Left, bottom, right and top, in clip space.
in vec4 bounds;

void main() {
    texel = 1.0 / size;
    gl_Position = vec4(mix(bounds.xy, bounds.zw, vec2(gl_VertexID & 1, gl_VertexID >> 1)), 0.0, 1.0);
}
#else
// Unfiltered: llvmpipe takes four such samples in the time of a filtered one.
uniform sampler2D rough;

vec3 beside(vec2 offset) {
    return texture(rough, (gl_FragCoord.xy + offset) * texel).rgb;
}

float brightness(vec3 color) {
    return dot(color, vec3(0.35, 0.5, 0.15));
}

void main() {
    vec3 here = beside(vec2(0.0));
    mat4x3 corners = mat4x3(
        beside(vec2(-1.0, -1.0)), beside(vec2(1.0, -1.0)), beside(vec2(-1.0, 1.0)), beside(vec2(1.0, 1.0)));
    vec4 around = vec3(0.35, 0.5, 0.15) * corners;
    vec4 contrast = abs(around - brightness(here));
    float edge = clamp(max(max(contrast.x, contrast.y), max(contrast.z, contrast.w)) * 20.0 - 1.0, 0.0, 1.0);
    vec2 along = vec2(dot(around, vec4(-1.0, -1.0, 1.0, 1.0)), dot(around, vec4(1.0, -1.0, 1.0, -1.0)));
    along *= 2.0 / (max(abs(along.x), abs(along.y)) + 0.01);
    vec3 blurred = 0.36 * here + 0.2 * (beside(along) + beside(-along)) + corners * vec4(0.06);
    pixel = vec4(mix(here, blurred, edge), 1.0);
}
#endif
