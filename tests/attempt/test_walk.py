from vysol_assets.attempt.walk import walk


def names(*paths):
    return [path.name for path in walk(paths, lambda path: False)]


def test_folders_are_walked_in_natural_order(write):
    for name in ("ch10.txt", "ch2.txt", "Ch3.txt", "part 10/a.txt", "part 9/b.txt", "1.txt"):
        write(name, "x")
    folder = write("ch1.txt", "x").parent
    assert names(folder) == ["1.txt", "ch1.txt", "ch2.txt", "Ch3.txt", "ch10.txt", "b.txt", "a.txt"]


def test_hidden_and_temporary_files_are_taken_only_when_named(write):
    hidden = write(".hidden.txt", "x")
    for name in ("~$draft.docx", "a.txt~", "b.TMP", ".git/config", "kept.txt"):
        write(name, "x")
    assert names(hidden.parent, hidden) == ["kept.txt", ".hidden.txt"]


def test_a_file_comes_once_though_it_is_named_twice_or_links_loop(write):
    file = write("a.txt", "x")
    (file.parent / "loop").symlink_to(file.parent)
    (file.parent / "b.txt").symlink_to(file)
    assert names(file, file.parent) == ["a.txt"]


def test_a_folder_with_too_many_files_is_not_listed_to_its_end(write):
    files = [write(f"{number}.txt", "x") for number in range(20)]
    assert len(list(walk([files[0].parent], lambda _: False, most=5))) == 6
    assert list(walk([files[0].parent], files[5:].__contains__, most=5)) == files[:5]
