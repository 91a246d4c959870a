"""`runrig completion`."""

from typing import Literal

from runrig.cli import commands


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that completes runrig's commands and options. Save it again after an upgrade.

    ```
    runrig completion bash > ~/.local/share/bash-completion/completions/runrig
    runrig completion fish > ~/.config/fish/completions/runrig.fish
    runrig completion zsh > ~/.zfunc/_cyclopts_runrig
    ```

    Parameters
    ----------
    shell
        zsh needs that very name, and the folder in its fpath.
    """
    print(commands().generate_completion(shell=shell))
