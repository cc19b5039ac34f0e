// White letters on a dark plate with round ends.

VARYING vec2 within;

#ifdef VERTEX
// The bottom left corner and the size, in clip space.
uniform vec4 frame;
uniform float depth;

void main() {
    within = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(frame.xy + frame.zw * within, depth, 1.0);
}
#else
uniform sampler2D letters;
uniform float opacity;

void main() {
    vec2 size = vec2(textureSize(letters, 0));
    float radius = size.y / 2.0;
    vec2 off_spine = max(abs(within - 0.5) * size - vec2(size.x / 2.0 - radius, 0.0), 0.0);
    float plate = clamp(radius - length(off_spine), 0.0, 1.0) * 0.62;
    float ink = sqrt(texture(letters, vec2(within.x, 1.0 - within.y)).r);
    pixel = vec4(mix(vec3(0.06, 0.08, 0.11) * plate, vec3(1.0), ink), mix(plate, 1.0, ink)) * opacity;
}
#endif
