type: vysol_assets.VysolComponent
attributes:
  home: vysol_home
  key_prefix: specs
  deps: [downloaded_specs]
  worlds:
    specs:
      folders: ["{{ context.project_root }}/downloads"]
      graph:
        extractor: none
  owners: ["team:standards"]
  tags:
    domain: standards
