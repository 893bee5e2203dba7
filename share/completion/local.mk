bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = share/completion/xprof.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = share/completion/_xprof
