repo:
  namespace: taushim
  api: v2.0
