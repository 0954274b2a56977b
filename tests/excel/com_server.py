"""On Windows, serve the in-memory Excel through real COM.

The objects live in another apartment than their caller, so COM marshals each call, argument and
error through a proxy and a stub, as it does between Python and Excel.
"""

import queue
import threading

import pythoncom
from win32com.server import util
from win32com.server.exception import COMException
from win32com.server.policy import BasicWrapPolicy

NOT_GIVEN = -2147352572  # DISP_E_PARAMNOTFOUND, which stands for an argument that is left out
_DISPATCH = pythoncom.TypeIIDs[pythoncom.IID_IDispatch]
_requests, _streams = queue.Queue(), queue.Queue()


class _Policy(BasicWrapPolicy):
    """Passes IDispatch's calls on to an object that has the same two methods."""

    def _wrap_(self, served):
        self._obj_ = served
        self._name_to_dispid_, self._com_interfaces_ = {}, []

    def _getdispid_(self, name, flags):
        return self._answer(self._obj_.GetIDsOfNames, 0, name)

    def _invokeex_(self, member, language, how, arguments, named, provider):
        given = map(_received, arguments)
        answer = self._answer(self._obj_.Invoke, member, language, how, True, *given)
        # pywin32 takes a tuple for the result and then the arguments that are passed back.
        return (_wrapped(answer) if isinstance(answer, type(self._obj_)) else answer,)

    def _answer(self, method, *arguments):
        try:
            return method(*arguments)
        except pythoncom.com_error as error:
            code, words, details, _ = error.args
            if details:
                words, code = details[2], details[5]
            raise COMException(words, code) from None


def _received(argument):
    if isinstance(argument, _DISPATCH):
        return util.unwrap(argument)
    return pythoncom.ArgNotFound if argument == NOT_GIVEN else argument


def _wrapped(served):
    return util.wrap(served, usePolicy=_Policy)


def _serve():
    pythoncom.CoInitializeEx(pythoncom.COINIT_MULTITHREADED)
    while True:
        interface = pythoncom.IID_IDispatch, _wrapped(_requests.get())
        _streams.put(pythoncom.CoMarshalInterThreadInterfaceInStream(*interface))


def proxy_for(served):
    """Return a real PyIDispatch whose calls reach this object in the other apartment."""
    _requests.put(served)
    return pythoncom.CoGetInterfaceAndReleaseStream(_streams.get(), pythoncom.IID_IDispatch)


threading.Thread(target=_serve, daemon=True).start()
