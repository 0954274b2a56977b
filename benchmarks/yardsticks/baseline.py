"""What a skilled user would write instead of xlnn: baseline.py BOOK.xlsx torch|catboost|predict.

It reads sheet V2 with pandas' fastest engine, learns the last column on an 80/20 split, and appends
predictions and a loss log with openpyxl. `predict` rescores the sheet with the model `torch` saved.
`torch` is the same job as
    xlnn fit BOOK --sheet V2 --model mlp --hidden 64 --optimizer adam --lr 0.001 --epochs 20
        --batch-size 256 --test-size 0.2
and `catboost` stands beside plain `xlnn fit BOOK --sheet V2`.
"""

import sys

import pandas as pd

book, job = sys.argv[1:]
table = pd.read_excel(book, sheet_name="V2", engine="calamine")
inputs, target = table.iloc[:, :-1], table.iloc[:, -1]
sheets = {"scored" if job == "predict" else "predictions": table}

if job != "predict":
    from sklearn.model_selection import train_test_split

    train, test = train_test_split(target.dropna().index.to_numpy(), test_size=0.2, random_state=0)

if job == "catboost":
    from catboost import CatBoostRegressor

    text = list(inputs.select_dtypes(exclude="number"))
    model = CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False)
    model.fit(inputs.loc[train], target[train])
    table["Predicted"] = model.predict(inputs)
    sheets["loss"] = pd.DataFrame(model.evals_result_["learn"])
else:
    import torch
    from torch import nn

    x = torch.tensor(pd.get_dummies(inputs).to_numpy("float32"))
    y = torch.tensor(target.to_numpy("float32"))[:, None]
    net = nn.Sequential(nn.Linear(x.shape[1], 64), nn.ReLU(), nn.Linear(64, 1))
    if job == "predict":
        weights, (x_mean, x_std, y_mean, y_std) = torch.load(book + ".pt")
        net.load_state_dict(weights)
    else:
        x_mean, x_std, y_mean, y_std = (
            x[train].mean(0),
            x[train].std(0),
            y[train].mean(),
            y[train].std(),
        )
    x, y = (x - x_mean) / x_std, (y - y_mean) / y_std
    if job == "torch":
        optimizer, log = torch.optim.Adam(net.parameters(), lr=0.001), []
        for _ in range(20):
            for batch in torch.tensor(train)[torch.randperm(len(train))].split(256):
                optimizer.zero_grad()
                nn.functional.mse_loss(net(x[batch]), y[batch]).backward()
                optimizer.step()
            with torch.no_grad():
                log.append([nn.functional.mse_loss(net(x[i]), y[i]).item() for i in (train, test)])
        sheets["loss"] = pd.DataFrame(log, columns=["Train", "Validation"])
        torch.save((net.state_dict(), (x_mean, x_std, y_mean, y_std)), book + ".pt")
    table["Predicted"] = (net(x) * y_std + y_mean).detach().numpy()

with pd.ExcelWriter(book, mode="a", engine="openpyxl", if_sheet_exists="replace") as writer:
    for name, frame in sheets.items():
        frame.to_excel(writer, sheet_name=name, index=False)
