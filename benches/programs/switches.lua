-- Coroutines that sleep to the next tick, under the least scheduler that can do that.
local create, resume, yield = coroutine.create, coroutine.resume, coroutine.yield
local turns, ready = 0, {}
for i = 1, 1000 do
  ready[i] = create(function()
    for _ = 1, 3000 do
      turns = turns + 1
      yield(0)
    end
  end)
end
while #ready > 0 do
  local later = {}
  for i = 1, #ready do
    local _, delay = resume(ready[i])
    if delay then later[#later + 1] = ready[i] end
  end
  ready = later
end
print(turns)
