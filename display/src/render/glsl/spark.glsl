// A soft disc that faces the eye.

VARYING vec2 within;
// Multiplied by its opacity. What glows hides little: just enough to keep its hue against a bright sky.
flat VARYING vec4 ink;

#ifdef VERTEX
uniform mat4 to_clip;
// A metre across and a metre up, in clip space.
uniform vec2 lens;

// With its radius.
in vec4 ball;
in vec4 paint;
in float glows;

void main() {
    within = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    gl_Position = to_clip * vec4(ball.xyz, 1.0);
    // One that is smaller than a pixel is drawn larger and fainter, or it would flicker.
    float radius = max(ball.w, 1.2 * PIXEL_SIZE * gl_Position.w);
    gl_Position.xy += within * lens * radius;

    float clear = clearness(dot(ball.xyz, ball.xyz));
    vec3 light = SKYLIGHT + 0.6 * SUNLIGHT + lamplight(ball.xyz, UP);
    float opacity = paint.a * clear * (ball.w / radius) * smoothstep(0.1, 0.6, gl_Position.w);
    ink = vec4(encode(paint.rgb * mix(light, vec3(1.0), glows)), 1.0 - 0.75 * glows) * opacity;
}
#else
void main() {
    float left = max(1.0 - dot(within, within), 0.0);
    pixel = ink * (left * left * (3.0 - 2.0 * left));
}
#endif
