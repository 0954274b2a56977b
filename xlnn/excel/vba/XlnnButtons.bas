Attribute VB_Name = "XlnnButtons"
' The macros behind the buttons. Each starts Python and returns at once; Python does the rest,
' and shows its own progress and messages.
Option Explicit

Private Const MOST_AREAS As Long = 64

Public Sub XlnnTrain()
    Press "train"
End Sub

Public Sub XlnnPredict()
    Press "predict"
End Sub

Public Sub XlnnForecast()
    Press "forecast"
End Sub

Public Sub XlnnOptimize()
    Press "optimize"
End Sub

Public Sub XlnnCheck()
    Press "check"
End Sub

Public Sub XlnnSettings()
    Press "settings"
End Sub

Private Sub Press(ByVal action As String)
    Dim request As String

    If ActiveWorkbook Is Nothing Then
        MsgBox "Open a workbook first. If it is in Protected View, click Enable Editing.", _
            vbInformation, "xlnn"
        Exit Sub
    End If

    On Error GoTo Failed
    request = action & "." & Spelt(ActiveWorkbook.Name) & "." & Spelt(ActiveSheet.Name) & "." & Place() & Blocks()
    Application.StatusBar = "xlnn: starting Python. If nothing follows, run xlnn doctor in a terminal."
    XlnnStartPython request
    Exit Sub

Failed:
    Application.StatusBar = False
    MsgBox "xlnn could not start Python. In a terminal, run: xlnn addin install" & vbLf & _
        "If that does not help, run: xlnn doctor", vbExclamation, "xlnn"
End Sub

' A name can hold quotes and whatever else a shell obeys, so it travels as hexadecimal digits.
Private Function Spelt(ByVal words As String) As String
    Dim i As Long
    Dim digits As String

    For i = 1 To Len(words)
        digits = digits & Right$("000" & Hex$(AscW(Mid$(words, i, 1))), 4)
    Next i
    Spelt = digits
End Function

' The selected cell's row and column. A chart sheet has no cells.
Private Function Place() As String
    Place = "0.0"
    On Error Resume Next
    Place = CStr(ActiveCell.Row) & "." & CStr(ActiveCell.Column)
End Function

' The top, left, bottom and right of each selected block. A selected chart or picture has none.
Private Function Blocks() As String
    Dim block As Object
    Dim found As String

    On Error GoTo NoCells
    If Selection.Areas.Count > MOST_AREAS Then Exit Function
    For Each block In Selection.Areas
        found = found & "." & CStr(block.Row) & "." & CStr(block.Column)
        found = found & "." & CStr(block.Row + block.Rows.Count - 1)
        found = found & "." & CStr(block.Column + block.Columns.Count - 1)
    Next block
    Blocks = found
NoCells:
End Function
