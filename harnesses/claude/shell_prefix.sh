#!/bin/sh
# CLAUDE_CODE_SHELL_PREFIX for a gateway session. Runs the command line in $1, which is a shell command, a hook, the
# status line or a stdio MCP server, without the gateway's URL and key. gateway.py sets the TWODIALS_* parameters.

# An MCP server's `env` block can set another URL, or pair this URL with the gateway's key. Both are preserved.
is_url_inherited() {
  [ "$ANTHROPIC_BASE_URL" = "$TWODIALS_GATEWAY_URL" ] || return 1
  [ -n "$TWODIALS_KEY_VARIABLE" ] || return 0
  eval "twodials_key=\$$TWODIALS_KEY_VARIABLE"
  [ -n "$twodials_key" ] || return 0
  [ "$ANTHROPIC_API_KEY" != "$twodials_key" ] && [ "$ANTHROPIC_AUTH_TOKEN" != "$twodials_key" ]
}

if is_url_inherited; then
  unset ANTHROPIC_BASE_URL
fi
if [ "$ANTHROPIC_CUSTOM_HEADERS" = "$TWODIALS_GATEWAY_HEADERS" ]; then
  unset ANTHROPIC_CUSTOM_HEADERS
fi
twodials_key_variable=$TWODIALS_KEY_VARIABLE
twodials_user_prefix=$TWODIALS_USER_SHELL_PREFIX
unset CLAUDE_CODE_SHELL_PREFIX $TWODIALS_KEY_VARIABLE $TWODIALS_MODEL_VARIABLES
unset TWODIALS_GATEWAY_URL TWODIALS_GATEWAY_HEADERS TWODIALS_KEY_VARIABLE TWODIALS_MODEL_VARIABLES
unset TWODIALS_USER_SHELL_PREFIX

if [ -n "$twodials_user_prefix" ]; then
  export CLAUDE_CODE_SHELL_PREFIX="$twodials_user_prefix"
  case $twodials_user_prefix in
    # Claude Code splits a prefix at its last " -" into an executable and unquoted arguments.
    *" -"*) eval "exec \"\${twodials_user_prefix% -*}\" -${twodials_user_prefix##* -} \"\$1\"" ;;
    *) exec "$twodials_user_prefix" "$1" ;;
  esac
fi

case $1 in
  # A Bash tool command ends by recording its working directory. It is written for the shell that Claude Code exports as
  # SHELL, whose startup file (.zshenv, BASH_ENV) can export the key again.
  *"pwd -P >| "*-cwd*) exec "${SHELL:-bash}" -c "${twodials_key_variable:+unset $twodials_key_variable; }$1" ;;
  *) exec /bin/sh -c "$1" ;;
esac
