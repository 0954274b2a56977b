Attribute VB_Name = "XlnnFunctions"
' The worksheet functions. They find the model in the workbook of the formula that calls them,
' and leave the rest to xlnn.excel.udfs.
Option Explicit

Private Const MODEL_TAG As String = "xlnn model format "
Private Const MODEL_ENDING As String = " model"

Public Function XLNN_PREDICT(inputs As Variant, Optional headers As Variant, Optional model As Variant, Optional target As Variant) As Variant
    XLNN_PREDICT = Ask("XLNN_PREDICT", model, Plain(inputs), Plain(headers), Empty, Plain(target))
End Function

Public Function XLNN_PROBABILITY(inputs As Variant, Optional headers As Variant, Optional outcome As Variant, Optional model As Variant, Optional target As Variant) As Variant
    XLNN_PROBABILITY = Ask("XLNN_PROBABILITY", model, Plain(inputs), Plain(headers), Plain(outcome), Plain(target))
End Function

Public Function XLNN_RANGE(inputs As Variant, Optional headers As Variant, Optional model As Variant, Optional target As Variant) As Variant
    XLNN_RANGE = Ask("XLNN_RANGE", model, Plain(inputs), Plain(headers), Empty, Plain(target))
End Function

Public Function XLNN_METRIC(metric As Variant, Optional model As Variant, Optional target As Variant) As Variant
    XLNN_METRIC = Ask("XLNN_METRIC", model, Plain(metric), Empty, Empty, Plain(target))
End Function

Public Function XLNN_FORECAST(values As Variant, Optional dates As Variant, Optional ahead As Variant, Optional details As Variant) As Variant
    On Error GoTo Failed
    XLNN_FORECAST = WithErrors(XlnnCall("XLNN_FORECAST", Array(CallingSheet().Parent.Date1904, Plain(values), Plain(dates), Plain(ahead), Plain(details))))
    Exit Function

Failed:
    XLNN_FORECAST = CVErr(xlErrName)
End Function

Private Function Ask(ByVal functionName As String, model As Variant, given As Variant, headers As Variant, outcome As Variant, target As Variant) As Variant
    Dim modelSheet As Object
    Dim stored As Variant
    Dim answer As Variant
    Dim attempt As Long

    On Error GoTo Failed
    Set modelSheet = FindModel(model)
    If modelSheet Is Nothing Then
        Ask = CVErr(xlErrRef)
        Exit Function
    End If

    ' The checksum is enough for a model that Python has seen. Otherwise it answers 0.
    stored = modelSheet.Range("A2").Value2
    For attempt = 1 To 2
        answer = XlnnCall(functionName, Array(stored, modelSheet.Parent.Date1904, given, headers, outcome, target))
        If VarType(answer) <> vbLong Then Exit For
        If answer <> 0 Then Exit For
        stored = modelSheet.UsedRange.Value2
    Next attempt
    Ask = WithErrors(answer)
    Exit Function

Failed:
    Ask = CVErr(xlErrName)
End Function

Private Function Plain(Optional argument As Variant) As Variant
    If IsMissing(argument) Then
        Plain = Empty
    ElseIf IsObject(argument) Then
        Plain = Contents(argument)
    Else
        Plain = argument
    End If
End Function

' Value tells dates from numbers, but rounds currency to four decimals, which Value2 does not.
Private Function Contents(ByVal block As Object) As Variant
    Dim typed As Variant
    Dim exact As Variant
    Dim r As Long
    Dim c As Long

    exact = block.Value2
    typed = TypedValues(block, exact)
    If IsArray(typed) Then
        For r = 1 To UBound(typed, 1)
            For c = 1 To UBound(typed, 2)
                If VarType(typed(r, c)) = vbCurrency Then typed(r, c) = exact(r, c)
            Next c
        Next r
    ElseIf VarType(typed) = vbCurrency Then
        typed = exact
    End If
    Contents = typed
End Function

' Value overflows on a number that is too large for its date format. Such a cell stays a number.
Private Function TypedValues(ByVal block As Object, ByVal values As Variant) As Variant
    Dim r As Long
    Dim c As Long

    On Error Resume Next
    values = block.Value
    If Err.Number <> 0 And IsArray(values) Then
        For r = 1 To UBound(values, 1)
            For c = 1 To UBound(values, 2)
                values(r, c) = block.Cells(r, c).Value
            Next c
        Next r
    End If
    TypedValues = values
End Function

' A model is given by its name or by a cell on its sheet. With neither, it is the workbook's only
' model, or else the one named after the formula's sheet.
Private Function FindModel(Optional model As Variant) As Object
    Dim here As Object
    Dim candidate As Object
    Dim wanted As String
    Dim isNamed As Boolean
    Dim found As Long

    If IsObject(model) Then
        If HoldsModel(model.Worksheet) Then
            Set FindModel = model.Worksheet
            Exit Function
        End If
    End If
    If IsError(Plain(model)) Or IsArray(Plain(model)) Then Exit Function

    Set here = CallingSheet()
    wanted = CStr(Plain(model))
    isNamed = Len(wanted) > 0
    If Not isNamed Then wanted = here.Name
    For Each candidate In here.Parent.Worksheets
        If HoldsModel(candidate) Then
            If LCase$(candidate.Name) = LCase$(wanted & MODEL_ENDING) Then
                Set FindModel = candidate
                Exit Function
            End If
            found = found + 1
            If Not isNamed Then Set FindModel = candidate
        End If
    Next candidate
    If found > 1 Then Set FindModel = Nothing
End Function

Private Function HoldsModel(ByVal candidate As Object) As Boolean
    Dim tag As Variant

    If LCase$(Right$(candidate.Name, Len(MODEL_ENDING))) <> MODEL_ENDING Then Exit Function
    tag = candidate.Range("A1").Value2
    If VarType(tag) = vbString Then HoldsModel = (Left$(tag, Len(MODEL_TAG)) = MODEL_TAG)
End Function

' The active workbook may be another than the formula's. Only a call from a macro has no cell.
Private Function CallingSheet() As Object
    If TypeName(Application.Caller) = "Range" Then
        Set CallingSheet = Application.Caller.Worksheet
    Else
        Set CallingSheet = ActiveSheet
    End If
End Function

' Python sends every number as a Double, and an error as the Long that CVErr takes.
Private Function WithErrors(ByVal answer As Variant) As Variant
    Dim r As Long
    Dim c As Long

    If Not IsArray(answer) Then
        If VarType(answer) = vbLong Then answer = CVErr(answer)
    ElseIf IsOneRow(answer) Then
        For c = LBound(answer) To UBound(answer)
            If VarType(answer(c)) = vbLong Then answer(c) = CVErr(answer(c))
        Next c
    Else
        For r = LBound(answer, 1) To UBound(answer, 1)
            For c = LBound(answer, 2) To UBound(answer, 2)
                If VarType(answer(r, c)) = vbLong Then answer(r, c) = CVErr(answer(r, c))
            Next c
        Next r
    End If
    WithErrors = answer
End Function

' xlwings hands over a single row as an array with one dimension.
Private Function IsOneRow(answer As Variant) As Boolean
    IsOneRow = True
    On Error Resume Next
    IsOneRow = UBound(answer, 2) < 0
End Function
