-- Goal for Neovim 0.7 or later: save this as plugin/goal.lua in your configuration folder.
local client
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.goal",
  callback = function(event)
    vim.bo.filetype, vim.bo.commentstring, vim.bo.shiftwidth, vim.bo.expandtab = "goal", "# %s", 2, true
    vim.opt_local.iskeyword:append("-")
    local config = { name = "orbi", cmd = { "orbi", "lsp" } }
    if vim.lsp.start then return vim.lsp.start(config) and nil end
    client = client or vim.lsp.start_client(config)
    vim.lsp.buf_attach_client(event.buf, client)
  end,
})
