local abs = math.abs

local Random = {}
Random.__index = Random
function Random.new() return setmetatable({seed = 74755}, Random) end
function Random:next()
  self.seed = (self.seed * 1309 + 13849) % 65536
  return self.seed
end

local Ball = {}
Ball.__index = Ball
function Ball.new(random)
  local x, y = random:next() % 500, random:next() % 500
  local x_vel, y_vel = random:next() % 300 - 150, random:next() % 300 - 150
  return setmetatable({x = x, y = y, x_vel = x_vel, y_vel = y_vel}, Ball)
end
function Ball:bounce()
  local limit, bounced = 500, false
  self.x = self.x + self.x_vel
  self.y = self.y + self.y_vel
  if self.x > limit then self.x = limit; self.x_vel = -abs(self.x_vel); bounced = true end
  if self.x < 0 then self.x = 0; self.x_vel = abs(self.x_vel); bounced = true end
  if self.y > limit then self.y = limit; self.y_vel = -abs(self.y_vel); bounced = true end
  if self.y < 0 then self.y = 0; self.y_vel = abs(self.y_vel); bounced = true end
  return bounced
end

local function benchmark()
  local random, balls = Random.new(), {}
  for i = 1, 100 do balls[i] = Ball.new(random) end
  local bounces = 0
  for _ = 1, 50 do
    for _, ball in ipairs(balls) do
      if ball:bounce() then bounces = bounces + 1 end
    end
  end
  return bounces
end

local result
for _ = 1, 1000 do result = benchmark() end
print(result)
