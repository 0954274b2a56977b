Attribute VB_Name = "XlnnRibbon"
' What the buttons of the ribbon tab call. Only the add-in has this module.
Option Explicit

Public Sub XlnnRibbonClick(control As Object)
    Select Case control.Id
        Case "xlnnTrain"
            XlnnTrain
        Case "xlnnPredict"
            XlnnPredict
        Case "xlnnForecast"
            XlnnForecast
        Case "xlnnOptimize"
            XlnnOptimize
        Case "xlnnCheck"
            XlnnCheck
        Case "xlnnSettings"
            XlnnSettings
    End Select
End Sub
