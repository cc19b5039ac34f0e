// Left, bottom, right and top, in clip space.
in vec4 bounds;

void main() {
    gl_Position = vec4(mix(bounds.xy, bounds.zw, bvec2(gl_VertexID & 1, gl_VertexID >> 1)), 0.0, 1.0);
}
