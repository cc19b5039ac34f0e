// One triangle over the whole picture, at the depth of the ground or of the sky. Depth is linear in
// the picture for a plane, and passes 1 at the horizon, so the clipper cuts away the other half.

uniform mat3 to_ray;
// Depth is 1 + dot(horizon, (ray.y, 1)).
uniform vec2 horizon;

out vec3 ray;

void main() {
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    ray = to_ray * vec3(corner, -1.0);
    gl_Position = vec4(corner, 1.0 + dot(horizon, vec2(ray.y, 1.0)), 1.0);
}
