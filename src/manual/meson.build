write_manual = executable(
  'write_manual', 'completions.cc', 'main.cc', 'man_page.cc',
  dependencies: commands,
  override_options: ['optimization=0'],
)

data = get_option('datadir')
foreach kind, file : {
  'man': ['oplens.1', get_option('mandir') / 'man1'],
  'bash': ['oplens', data / 'bash-completion/completions'],
  'zsh': ['_oplens', data / (get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions')],
}
  custom_target(
    kind,
    output: file[0],
    command: [write_manual, kind],
    capture: true,
    install: true,
    install_dir: file[1],
  )
endforeach
