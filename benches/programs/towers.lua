local Towers = {}
Towers.__index = Towers
function Towers.new() return setmetatable({stacks = {}, moves = 0}, Towers) end
function Towers:push_disk(disk, pile)
  local top = self.stacks[pile]
  if top and disk.size >= top.size then error("a big disk on a smaller one") end
  disk.next = top
  self.stacks[pile] = disk
end
function Towers:pop_disk(pile)
  local top = self.stacks[pile]
  if not top then error("an empty pile") end
  self.stacks[pile] = top.next
  top.next = nil
  return top
end
function Towers:move_top(from, to)
  self:push_disk(self:pop_disk(from), to)
  self.moves = self.moves + 1
end
function Towers:move(disks, from, to)
  if disks == 1 then
    self:move_top(from, to)
  else
    local other = 6 - from - to
    self:move(disks - 1, from, other)
    self:move_top(from, to)
    self:move(disks - 1, other, to)
  end
end

local result
for _ = 1, 400 do
  local it = Towers.new()
  for size = 13, 0, -1 do it:push_disk({size = size, next = nil}, 1) end
  it:move(13, 1, 2)
  result = it.moves
end
print(result)
