// The bottom left corner and the size, in clip space.
uniform vec4 frame;
uniform float depth;

out vec2 within;

void main() {
    within = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(frame.xy + frame.zw * within, depth, 1.0);
}
