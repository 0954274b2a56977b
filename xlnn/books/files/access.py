"""Give a new file the permissions and the origin of the file that it stands for.

The origin is what makes Office open a downloaded or emailed workbook in Protected View, with its
macros blocked: the Mark of the Web on Windows, and the quarantine attribute on macOS.
"""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

_OWNER_READS_AND_WRITES = 0o600
_MARK_OF_THE_WEB = ":Zone.Identifier"  # a stream of the file's own on NTFS
_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4  # for macOS' fcopyfile


def inherit(draft: int, name: Path, replaced: Path, source: Path | None) -> None:
    """Prepare the open file `draft`, which is called `name`, to take the place of `replaced`.

    It takes that file's permissions, or if there is none, is as private as `source`. It comes
    from the internet if either of them does.
    """
    is_new = not replaced.exists()
    originals = [path for path in dict.fromkeys((source, replaced)) if path and path.exists()]
    if not originals:
        return
    if sys.platform == "win32":
        for original in originals:
            _copy_mark_of_the_web(original, name)
        _copy_access_list(originals[-1], name, is_new)
    else:
        mode = os.fstat(draft).st_mode
        for original in originals:
            _copy_attributes(original, draft, with_access_list=original == originals[-1])
        _copy_mode(originals[-1], draft, mode if is_new else None)


if sys.platform == "win32":

    def _copy_mark_of_the_web(original: Path, draft: Path) -> None:
        with suppress(OSError):  # there is none, or this drive has no streams
            mark = Path(f"{original}{_MARK_OF_THE_WEB}").read_bytes()
            Path(f"{draft}{_MARK_OF_THE_WEB}").write_bytes(mark)

    def _copy_access_list(original: Path, draft: Path, is_new: bool) -> None:
        import ntsecuritycon as rights
        import win32api
        import win32security as security

        with suppress(security.error):  # FAT has no lists, and a share may not let us set one
            descriptor = security.GetFileSecurity(str(original), security.DACL_SECURITY_INFORMATION)
            if is_new and (entries := descriptor.GetSecurityDescriptorDacl()):
                # The copy of a workbook that its user may only read is theirs to write.
                for place in reversed(range(entries.GetAceCount())):
                    (kind, _), mask, *_ = entries.GetAce(place)
                    if kind == rights.ACCESS_DENIED_ACE_TYPE and not mask & rights.FILE_READ_DATA:
                        entries.DeleteAce(place)
                process = win32api.GetCurrentProcess()
                token = security.OpenProcessToken(process, security.TOKEN_QUERY)
                user, _ = security.GetTokenInformation(token, security.TokenUser)
                entries.AddAccessAllowedAce(security.ACL_REVISION, rights.FILE_ALL_ACCESS, user)
                descriptor.SetSecurityDescriptorDacl(True, entries, False)
            security.SetFileSecurity(str(draft), security.DACL_SECURITY_INFORMATION, descriptor)

else:

    def _copy_attributes(original: Path, draft: int, *, with_access_list: bool) -> None:
        if sys.platform == "darwin":  # where Python has no calls for extended attributes
            import ctypes

            what = _COPYFILE_XATTR | (_COPYFILE_ACL if with_access_list else 0)
            with original.open("rb") as file:
                ctypes.CDLL(None).fcopyfile(file.fileno(), draft, None, what)
        elif sys.platform == "linux":
            with suppress(OSError):  # this drive has none
                for name in os.listxattr(original):
                    if with_access_list or name.startswith("user."):
                        with suppress(OSError):  # only an administrator may set some
                            os.setxattr(draft, name, os.getxattr(original, name))

    def _copy_mode(original: Path, draft: int, usual_mode: int | None) -> None:
        """`usual_mode` is what the umask gives a new file, and None for one that is replaced."""
        old = original.stat()
        mode, owners = old.st_mode, [(-1, old.st_gid)]
        if usual_mode is None:
            owners.append((old.st_uid, -1))
        else:
            mode = usual_mode & (mode | _OWNER_READS_AND_WRITES)
        for owner, group in owners:
            with suppress(OSError):  # only an administrator may give a file away
                os.fchown(draft, owner, group)
        with suppress(PermissionError):  # a FAT drive has no permissions to set
            os.fchmod(draft, stat.S_IMODE(mode))
