local sqrt = math.sqrt
local solar_mass, year = 4 * math.pi * math.pi, 365.24

local function body(x, y, z, vx, vy, vz, mass)
  return {x = x, y = y, z = z, vx = vx * year, vy = vy * year, vz = vz * year, mass = mass * solar_mass}
end

local function advance(bodies, dt)
  local n = #bodies
  for i = 1, n do
    local a = bodies[i]
    for j = i + 1, n do
      local b = bodies[j]
      local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
      local squared = dx * dx + dy * dy + dz * dz
      local mag = dt / (squared * sqrt(squared))
      a.vx = a.vx - dx * b.mass * mag
      a.vy = a.vy - dy * b.mass * mag
      a.vz = a.vz - dz * b.mass * mag
      b.vx = b.vx + dx * a.mass * mag
      b.vy = b.vy + dy * a.mass * mag
      b.vz = b.vz + dz * a.mass * mag
    end
  end
  for i = 1, n do
    local b = bodies[i]
    b.x = b.x + dt * b.vx
    b.y = b.y + dt * b.vy
    b.z = b.z + dt * b.vz
  end
end

local function energy(bodies)
  local e = 0.0
  for i, a in ipairs(bodies) do
    e = e + 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz)
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
      e = e - a.mass * b.mass / sqrt(dx * dx + dy * dy + dz * dz)
    end
  end
  return e
end

local bodies = {
  body(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0),
  body(4.84143144246472082945e+00, -1.16032004402742839362e+00, -1.03622044471123109494e-01,
    1.66007664274403694959e-03, 7.69901118419740425025e-03, -6.90460016972063023554e-05, 9.54791938424326609124e-04),
  body(8.34336671824457987790e+00, 4.12479856412430479374e+00, -4.03523417114321381099e-01,
    -2.76742510726862411081e-03, 4.99852801234917238946e-03, 2.30417297573763929463e-05, 2.85885980666130812119e-04),
  body(1.28943695621391310164e+01, -1.51111514016986312525e+01, -2.23307578892655734100e-01,
    2.96460137564761618652e-03, 2.37847173959480950187e-03, -2.96589568540237556131e-05, 4.36624404335156298062e-05),
  body(1.53796971148509165498e+01, -2.59193146099879641146e+01, 1.79258772950371181757e-01,
    2.68067772490389322511e-03, 1.62824170038242295431e-03, -9.51592254519715870971e-05, 5.15138902046611451304e-05),
}
local px, py, pz = 0.0, 0.0, 0.0
for _, b in ipairs(bodies) do
  px, py, pz = px + b.vx * b.mass, py + b.vy * b.mass, pz + b.vz * b.mass
end
bodies[1].vx, bodies[1].vy, bodies[1].vz = -px / solar_mass, -py / solar_mass, -pz / solar_mass
for _ = 1, 250000 do advance(bodies, 0.01) end
print(string.format("%.16g", energy(bodies)))
