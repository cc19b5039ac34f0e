-- LuaJIT has a library where Lua 5.4 has operators.
local bit = bit or load([[return {
  band = function(a, b) return a & b end, bxor = function(a, b) return a ~ b end,
  lshift = function(a, b) return a << b end, rshift = function(a, b) return a >> b end,
}]])()
local band, bxor, rshift = bit.band, bit.bxor, bit.rshift
local IDLER, WORKER, HANDLER_A, HANDLER_B, DEVICE_A, DEVICE_B = 1, 2, 3, 4, 5, 6
local DEVICE_PACKET, WORK_PACKET = 0, 1

local function append(packet, queue)
  packet.link = nil
  if queue == nil then return packet end
  local last = queue
  while last.link ~= nil do last = last.link end
  last.link = packet
  return queue
end

local Task = {}
function Task:is_held_or_waiting() return self.holding or not self.pending and self.waiting end
function Task:is_waiting_with_packet() return self.pending and self.waiting and not self.holding end
function Task:add_input(packet, old)
  if self.input == nil then
    self.input = packet
    self.pending = true
    if self.priority > old.priority then return self end
  else
    self.input = append(packet, self.input)
  end
  return old
end
function Task:run()
  local message
  if self:is_waiting_with_packet() then
    message = self.input
    self.input = message.link
    self.pending = self.input ~= nil
    self.waiting = false
    self.holding = false
  end
  return self:work(message)
end

-- The parent's methods are copied down, so that a call looks in one table.
local function kind_of_task()
  local class = {}
  for name, method in pairs(Task) do class[name] = method end
  class.__index = class
  return class
end

local Idler, Worker, Handler, Device = kind_of_task(), kind_of_task(), kind_of_task(), kind_of_task()

function Idler:work()
  self.count = self.count - 1
  if self.count == 0 then return self.scheduler:hold_self() end
  if band(self.control, 1) == 0 then
    self.control = rshift(self.control, 1)
    return self.scheduler:release(DEVICE_A)
  end
  self.control = bxor(rshift(self.control, 1), 53256)
  return self.scheduler:release(DEVICE_B)
end

function Worker:work(packet)
  if packet == nil then return self.scheduler:mark_waiting() end
  self.destination = self.destination == HANDLER_A and HANDLER_B or HANDLER_A
  packet.identity = self.destination
  packet.datum = 1
  for i = 1, 4 do
    self.count = self.count + 1
    if self.count > 26 then self.count = 1 end
    packet.data[i] = 64 + self.count
  end
  return self.scheduler:queue(packet)
end

function Handler:work(packet)
  if packet ~= nil then
    if packet.kind == WORK_PACKET then self.work_in = append(packet, self.work_in)
    else self.device_in = append(packet, self.device_in) end
  end
  local job = self.work_in
  if job == nil then return self.scheduler:mark_waiting() end
  local count = job.datum
  if count > 4 then
    self.work_in = job.link
    return self.scheduler:queue(job)
  end
  local carrier = self.device_in
  if carrier == nil then return self.scheduler:mark_waiting() end
  self.device_in = carrier.link
  carrier.datum = job.data[count]
  job.datum = count + 1
  return self.scheduler:queue(carrier)
end

function Device:work(packet)
  if packet ~= nil then
    self.held = packet
    return self.scheduler:hold_self()
  end
  local held = self.held
  if held == nil then return self.scheduler:mark_waiting() end
  self.held = nil
  return self.scheduler:queue(held)
end

local Scheduler = {}
Scheduler.__index = Scheduler
function Scheduler:add(class, it, identity, priority, packets, to, kind)
  for _ = 1, packets do it.input = {link = it.input, identity = to, kind = kind, datum = 1, data = {0, 0, 0, 0}} end
  it.scheduler, it.identity, it.priority = self, identity, priority
  it.pending, it.waiting, it.holding = packets > 0, class ~= Idler, false
  it.link = self.list
  self.list = setmetatable(it, class)
  self.table[identity] = it
end
function Scheduler:hold_self()
  self.holds = self.holds + 1
  self.current.holding = true
  return self.current.link
end
function Scheduler:mark_waiting()
  self.current.waiting = true
  return self.current
end
function Scheduler:queue(packet)
  local target = self.table[packet.identity]
  self.queued = self.queued + 1
  packet.link = nil
  packet.identity = self.current.identity
  return target:add_input(packet, self.current)
end
function Scheduler:release(identity)
  local target = self.table[identity]
  target.holding = false
  if target.priority > self.current.priority then return target end
  return self.current
end
function Scheduler:schedule()
  self.current = self.list
  while self.current ~= nil do
    if self.current:is_held_or_waiting() then self.current = self.current.link
    else self.current = self.current:run() end
  end
end

local result
for _ = 1, 25 do
  local it = setmetatable({table = {}, queued = 0, holds = 0}, Scheduler)
  it:add(Idler, {control = 1, count = 10000}, IDLER, 0, 0)
  it:add(Worker, {destination = HANDLER_A, count = 0}, WORKER, 1000, 2, WORKER, WORK_PACKET)
  it:add(Handler, {}, HANDLER_A, 2000, 3, DEVICE_A, DEVICE_PACKET)
  it:add(Handler, {}, HANDLER_B, 3000, 3, DEVICE_B, DEVICE_PACKET)
  it:add(Device, {}, DEVICE_A, 4000, 0)
  it:add(Device, {}, DEVICE_B, 5000, 0)
  it:schedule()
  result = it
end
print(result.queued .. " " .. result.holds)
