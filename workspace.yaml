load_from:
  - python_module:
      module_name: vysol_assets.definitions
      location_name: vysol
