vim.filetype.add({ extension = { kb = "kbdsl" } })
vim.lsp.config("kbdsl", { cmd = { "kbdsl", "lsp" }, filetypes = { "kbdsl" }, root_markers = { ".git" } })
vim.lsp.enable("kbdsl")
