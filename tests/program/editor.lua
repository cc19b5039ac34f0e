-- Run by editor.rs. Neovim itself turns its byte columns into the protocol's, and applies the edits.

local function same(found, wanted)
  assert(vim.deep_equal(found, wanted), debug.traceback(vim.inspect(found) .. " is not " .. vim.inspect(wanted)))
end

local function lines(buffer) return vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, true) end

-- Asks with the cursor after the first `lead` on a line.
local function ask(method, line, lead, more)
  vim.api.nvim_win_set_cursor(0, { line, select(2, lines()[line]:find(lead, 1, true)) })
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 20000))
  return answer.result, answer.error or answer.err
end

local function marks(count)
  assert(vim.wait(20000, function() return #vim.diagnostic.get(0) == count end, 5), vim.inspect(vim.diagnostic.get(0)))
  return vim.tbl_map(function(it) return lines()[it.lnum + 1]:sub(it.col + 1, it.end_col) end, vim.diagnostic.get(0))
end

local function offers(line, lead)
  local labels = {}
  for _, item in ipairs(ask("completion", line, lead)) do labels[item.label] = item end
  return labels
end

local function main()
  vim.o.virtualedit, vim.o.hidden = "onemore", true
  vim.cmd("edit main.goal")
  same(marks(1), { "nowhere" })
  local start = lines()[2]:find(", nowhere", 1, true) - 1
  vim.api.nvim_buf_set_text(0, 1, start, 1, start + #", nowhere", {})
  marks(0)

  assert(ask("hover", 2, '", t').contents.value:find("object tür : Solid.*Opens inward"))
  assert(ask("hover", 2, "pr").contents.value:find("Writes the values"))
  local declared = vim.lsp.util.locations_to_items(ask("definition", 2, "tür.g"), "utf-16")
  same({ #declared, declared[1].lnum, declared[1].col, declared[1].filename:match("parts/.*") }, { 1, 3, 8, "parts/tür.goal" })
  same(#ask("references", 2, "tür.g", { context = { includeDeclaration = true } }), 4)

  same(offers(2, '"🔔'), {})
  vim.api.nvim_buf_set_lines(0, 2, 2, true, { "fn go(früh) {", "  let spät = tür.", "  . tür <- ", "  random-ra" })
  local slots, methods, names = offers(4, "tür."), offers(5, "<- "), offers(6, "random-ra")
  assert(slots["größe"] and slots.pos and not slots.print and not slots.buttons)
  assert(methods["öffnen"] and methods["set-color"] and not methods["größe"])
  same(names["random-range"].textEdit.range.start.character, 2)
  assert(offers(6, "  ")["früh"] and offers(6, "  ")["tür"] and offers(6, "  ")["while"])
  same(ask("documentSymbol", 1, "i")[1].name, "go")
  vim.api.nvim_buf_set_lines(0, 2, -1, true, {})

  for _, taken in ipairs({ "pos", "two words", "if" }) do
    assert(select(2, ask("rename", 2, "tür.g", { newName = taken })), taken)
  end
  assert(select(2, ask("rename", 2, '", t', { newName = "print" })))
  assert(select(2, ask("rename", 2, "pr", { newName = "show" })))
  vim.lsp.util.apply_workspace_edit(ask("rename", 2, "tür.g", { newName = "höhe" }), "utf-16")
  same(lines()[2], 'print("🔔🔔", tür.höhe)')
  same(lines(vim.fn.bufnr("main.test.goal"))[2], "fn test-it() { assert-equal(tür.höhe, 2) }")

  vim.cmd("buffer parts/tür.goal")
  same(lines()[4], "  method öffnen(by) { self.höhe += by }")
  local tidy = lines()
  vim.api.nvim_buf_set_lines(0, 2, 3, true, { "slot   höhe=2" })
  vim.lsp.util.apply_text_edits(ask("formatting", 1, "#", { options = { tabSize = 8 } }), vim.fn.bufnr(), "utf-16")
  same(lines(), tidy)
  same(vim.tbl_map(function(it) return it.name end, ask("documentSymbol", 1, "#")[1].children), { "höhe", "öffnen" })
  vim.api.nvim_buf_set_lines(0, -1, -1, true, { "fn wider() { tür.höhe += 1 }" })
  same(marks(1), { "tür.höhe" })
  same(vim.diagnostic.get(0)[1].code, "read-modify-write")
end

local is_well, why = pcall(main)
io.stdout:write(is_well and "all is well" or why)
vim.cmd("qall!")
