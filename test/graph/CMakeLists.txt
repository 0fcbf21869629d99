graphc_add_subfolders()
