Attribute VB_Name = "XlnnPython"
' Starts Python for a button. Which Python is read from the user's own file and from nowhere
' else, so that neither a workbook nor its folder can choose the program.
Option Explicit
Option Private Module

Public Sub XlnnStartPython(ByVal request As String)
    If XlnnIsMac() Then
#If Mac Then
        AppleScriptTask "xlnn.applescript", "startPython", request
#End If
    Else
        Shell XlnnCommand(request), vbHide
    End If
End Sub

' Asked as it runs, because LibreOffice, which tests this code, takes both sides of an #If.
Public Function XlnnIsMac() As Boolean
    XlnnIsMac = InStr(Application.OperatingSystem, "Mac") > 0
End Function

' -E and -P keep PYTHONPATH and the current folder, which may be a workbook's, off the search path.
Public Function XlnnCommand(ByVal request As String) As String
    XlnnCommand = """" & XlnnInterpreter() & """ -E -P -m xlnn.excel " & request
End Function

' The file is one line, written by xlnn addin install: "INTERPRETER_WIN","C:\...\python.exe"
Public Function XlnnInterpreter() As String
    Dim slash As String
    Dim channel As Integer
    Dim entry As String

    slash = Application.PathSeparator
    channel = FreeFile
    On Error GoTo OutsideCodePage
    Open Environ$("USERPROFILE") & slash & ".xlnn" & slash & "xlnn.conf" For Input As #channel
    If Not EOF(channel) Then Line Input #channel, entry
    Close #channel
    XlnnInterpreter = Split(entry, """")(3)
    Exit Function

OutsideCodePage:
    XlnnInterpreter = Split(EntryByUnicodePath(), """")(3)
End Function

' VBA's own Environ and Open cannot spell a user's name that is outside Windows' code page.
Private Function EntryByUnicodePath() As String
    Dim confPath As String

    confPath = CreateObject("WScript.Shell").ExpandEnvironmentStrings("%USERPROFILE%\.xlnn\xlnn.conf")
    EntryByUnicodePath = CreateObject("Scripting.FileSystemObject").OpenTextFile(confPath).ReadLine
End Function
