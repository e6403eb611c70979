convoy_folder(storage USES core)
