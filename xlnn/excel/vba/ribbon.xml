<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<customUI xmlns="http://schemas.microsoft.com/office/2009/07/customui">
  <ribbon>
    <tabs>
      <tab id="xlnnTab" label="xlnn">
        <group id="xlnnModel" label="Model">
          <button id="xlnnTrain" label="Train" size="large" imageMso="MacroPlay"
                  onAction="XlnnRibbonClick" screentip="Train a model"
                  supertip="Select a cell in the column to predict, or in each of several. Rows where it is blank get predictions."/>
          <button id="xlnnPredict" label="Predict" size="large" imageMso="CalculateNow"
                  onAction="XlnnRibbonClick" screentip="Predict with the trained model"
                  supertip="Select a cell in a table that has the model's columns. The predictions go to a new sheet."/>
          <button id="xlnnForecast" label="Forecast" size="large" imageMso="ChartTypeLineInsertGallery"
                  onAction="XlnnRibbonClick" screentip="Continue a series into the future"
                  supertip="Select a cell in a table with dates. Settings has the period, the series and how far ahead."/>
          <button id="xlnnOptimize" label="Optimize" size="large" imageMso="WhatIfAnalysisMenu"
                  onAction="XlnnRibbonClick" screentip="Find the inputs that best meet your goals"
                  supertip="Uses the trained model. First click Settings and fill in goal, such as Yield max."/>
          <button id="xlnnCheck" label="Check data" size="large" imageMso="DataValidation"
                  onAction="XlnnRibbonClick" screentip="See how the table is understood"
                  supertip="Lists each column's type and role, and the rows left out. Nothing is trained or written."/>
          <button id="xlnnSettings" label="Settings" size="large" imageMso="PropertySheet"
                  onAction="XlnnRibbonClick" screentip="Choose options"
                  supertip="Goes to the xlnn settings sheet, and adds it if there is none."/>
        </group>
      </tab>
    </tabs>
  </ribbon>
</customUI>
