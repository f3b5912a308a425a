checks:
  queue: [ci]
slots: 3
