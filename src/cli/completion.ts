// `rlr completion`: scripts that hand the line so far back to rlr, which answers with a word on each line.
import { Argument, Command, Option } from 'commander';

/** With no answer, each falls back on the names of files. Commands are completed without starting rlr. */
const SCRIPTS: Record<string, (commands: string) => string> = {
  bash: (commands) => `# In ~/.bashrc: source <(rlr completion bash)
_rlr() {
  local line="\${COMP_WORDS[*]:0:COMP_CWORD+1}" piece="\${2-\${COMP_WORDS[COMP_CWORD]}}" word
  [[ -n \${COMP_LINE-} ]] && line=\${COMP_LINE:0:\${COMP_POINT-\${#COMP_LINE}}}
  COMPREPLY=()
  if [[ $COMP_CWORD == 1 && $piece != -* ]]; then
    for word in ${commands}; do [[ $word == "$piece"* ]] && COMPREPLY+=("$word"); done
    return 0
  fi
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(rlr completion bash --line="$line" --piece="$piece" 2>/dev/null)
}
complete -o default -F _rlr rlr`,
  zsh: (commands) => `#compdef rlr
# In ~/.zshrc, after compinit: source <(rlr completion zsh)
_rlr() {
  if [[ $CURRENT == 2 && $PREFIX != -* ]]; then
    compadd ${commands}
    return
  fi
  local -a found
  found=(\${(f)"$(rlr completion zsh --line="\${words[1,CURRENT-1]} \${(q)\${(Q)PREFIX}}" 2>/dev/null)"})
  compadd -a found || _files
}
if [[ $funcstack[1] == _rlr ]]; then _rlr "$@"; else compdef _rlr rlr; fi`,
  fish: (commands) => `# In ~/.config/fish/config.fish: rlr completion fish | source
function __rlr_complete
    set -l word (commandline -ct)
    if test (count (commandline -opc)) = 1; and not string match -q -- '-*' "$word"
        printf '%s\\n' ${commands}
        return
    end
    set -l line (commandline -cp)
    set -l found (rlr completion fish --line="$line" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c rlr -f -a '(__rlr_complete)'`,
};

export function completionCommand(): Command {
  return new Command('completion')
    .description("print a script that completes rlr's commands, flags and names in a shell")
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .addOption(new Option('--line <text>', 'answer for this command line').hideHelp())
    .addOption(new Option('--piece <text>', 'the end of its last word, which bash replaces').hideHelp())
    .action(async (shell: string, { line, piece }: { line?: string; piece?: string }, { parent }: Command) => {
      const commands = parent!.commands.map((command) => command.name()).join(' ');
      const lines =
        line === undefined
          ? [SCRIPTS[shell]!(commands)]
          : await (await import('./candidates.js')).complete(parent!, line, piece);
      process.stdout.write(lines.map((one) => `${one}\n`).join(''));
    });
}
