uniform mat4 to_clip;

in vec3 position;
in vec3 normal;

in vec3 x_axis;
in vec3 y_axis;
in vec3 z_axis;
in vec3 centre;
in vec4 paint;

out vec3 at;
out vec3 facing;
flat out vec4 coat;

void main() {
    at = centre + mat3(x_axis, y_axis, z_axis) * position;
    // The cofactors keep a normal upright under any stretch.
    facing = normalize(mat3(cross(y_axis, z_axis), cross(z_axis, x_axis), cross(x_axis, y_axis)) * normal);
    coat = paint;
    gl_Position = to_clip * vec4(at, 1.0);
}
