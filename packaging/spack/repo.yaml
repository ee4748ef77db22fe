repo:
  namespace: taushim
