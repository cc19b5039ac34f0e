local sqrt = math.sqrt
local Vector = {}
local function vector(x, y, z) return setmetatable({x, y, z}, Vector) end
function Vector.__add(a, b) return vector(a[1] + b[1], a[2] + b[2], a[3] + b[3]) end
function Vector.__mul(a, k) return vector(a[1] * k, a[2] * k, a[3] * k) end
local function length(a) return sqrt(a[1] * a[1] + a[2] * a[2] + a[3] * a[3]) end
local function normalize(a)
  local size = length(a)
  return vector(a[1] / size, a[2] / size, a[3] / size)
end
local function cross(a, b)
  return vector(a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1])
end
local SPIN = vector(0.0, 0.1, 0.0)

local Particle = {}
Particle.__index = Particle
function Particle:step(dt)
  local pull = normalize(self.pos) * -2 + cross(self.vel, SPIN)
  self.vel = self.vel + pull * dt
  self.pos = self.pos + self.vel * dt
end

local particles = {}
for i = 0, 99 do
  particles[i + 1] = setmetatable({pos = vector(i % 10 + 1, 3, i % 7), vel = vector(0, 1, 2)}, Particle)
end
for _ = 1, 5000 do
  for _, particle in ipairs(particles) do particle:step(0.01) end
end
local total = 0
for _, particle in ipairs(particles) do total = total + length(particle.pos) end
print(math.floor(total))
