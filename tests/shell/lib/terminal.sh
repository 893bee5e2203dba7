# shellcheck shell=bash
# Running a command in a terminal, pressing its keys and reading its screen.

# in_terminal COLUMNS COMMAND [LINES]: starts it in a terminal; `screen` then shows that.
in_terminal() {
	need tmux
	tmux -S "$PWD/tmux" -f /dev/null new-session -d -x "$1" -y "${3:-50}" "$2; echo status \$?; sleep 60"
}

press() {
	tmux -S "$PWD/tmux" send-keys -- "$@"
}

resize() {
	tmux -S "$PWD/tmux" resize-window -x "$1" -y "$2"
}

# screen_has REGEX...
screen_has() {
	local regex
	tmux -S "$PWD/tmux" capture-pane -p >screen || return
	for regex; do
		grep -Eq -- "$regex" screen || return
	done
}

# sees REGEX...: waits for one screen that has them all. A screen is drawn in many writes, from the
# top down, so a line that has come says nothing of those below it.
sees() {
	(await screen_has "$@") || fail "on the screen: $(cat screen)"
}
